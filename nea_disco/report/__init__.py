"""`report.html`: one page that needs no network and runs no script. No TensorFlow."""
