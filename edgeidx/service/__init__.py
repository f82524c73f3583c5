"""The daemon: its loop, its clock and its sockets."""
