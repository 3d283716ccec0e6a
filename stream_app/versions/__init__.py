"""Making each id's last result that of its newest version, in any order and with any number of workers."""
