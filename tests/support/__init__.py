"""Real models and real servers, shared by the tests and the studies in bench/."""
