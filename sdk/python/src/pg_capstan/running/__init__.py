"""What running a job and running a workflow share."""
