"""JointGap: expansion-joint gap widths from orthoimagery of road bridges."""
