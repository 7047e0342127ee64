"""Training, importing and routing of adapters. The code that needs torch is handed in from outside."""
