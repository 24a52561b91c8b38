"""Whether SDIL survives real parts: transistor twins, CDS and autozero, solved by ngspice."""
