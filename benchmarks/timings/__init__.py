"""Every feature through every interface, on inputs of many sizes and kinds, beside its peer and its floor."""
