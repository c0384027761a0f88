"""From a scan to its masses and regions: candidates, voting, cleaning and measurements."""
