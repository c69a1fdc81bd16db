"""Rolling origins: choosing a blend, testing it and setting its intervals."""
