"""Changes to a problem or an answer that leave the optimum alone. Each has its way back."""
