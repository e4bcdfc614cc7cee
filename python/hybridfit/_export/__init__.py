"""A model for other programs: C, SBML and FMUs. Only an export loads this package."""
