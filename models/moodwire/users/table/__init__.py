"""What is stored about users: their posts, links, labels and deletions, as rows of one table."""
