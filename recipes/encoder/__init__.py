"""Fine-tuning the packaged encoder. This is the only recipe that needs PyTorch."""
