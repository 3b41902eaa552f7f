"""The receptionist program: command line, settings and wiring."""
