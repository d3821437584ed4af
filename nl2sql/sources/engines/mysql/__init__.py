"""Query MySQL and MariaDB servers."""
