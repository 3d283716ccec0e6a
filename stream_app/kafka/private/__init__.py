"""Every use of aiokafka's and Faust's private names. A test fails when an upgrade moves one."""
