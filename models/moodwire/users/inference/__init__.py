"""What is worked out from the table: the graph, influence, and each user's sentiment on each subject."""
