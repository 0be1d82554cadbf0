"""Reading imagery and masks a window at a time, in ground millimetres."""
