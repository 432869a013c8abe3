"""Tables, plots and pictures for the notebooks."""
