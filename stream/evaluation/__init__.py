"""What `copmht evaluate` needs around the measures: files, processes, tables and plots."""
