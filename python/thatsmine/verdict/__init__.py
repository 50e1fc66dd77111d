"""What audits and identifications share on the way from evidence to a result."""
