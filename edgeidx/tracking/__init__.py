"""From evidence to who talks when: the speaker table, the two trackers and the floor."""
