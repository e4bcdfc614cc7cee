"""The report and its figures. The rest of the package imports these modules only when they are used."""
