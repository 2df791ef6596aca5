"""A Kubernetes cluster for each test. Installing this package gives pytest the `cluster` fixture."""

from .cluster import Assumption, Cluster, Fault
from .process import CoracleError

__all__ = ["Assumption", "Cluster", "CoracleError", "Fault"]
