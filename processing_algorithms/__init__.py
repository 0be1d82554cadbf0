"""One thin module for each algorithm: parameters in, engine call, sinks out."""
