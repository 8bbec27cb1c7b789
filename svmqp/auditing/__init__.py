"""Judge answers that came from elsewhere: fitted models, model files and homework."""
