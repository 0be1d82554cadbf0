"""Pages for people: the survey report and the scores."""
