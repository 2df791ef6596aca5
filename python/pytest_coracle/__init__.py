"""A Kubernetes cluster for each test. Installing this package gives pytest the `cluster` fixture."""

from .cluster import Cluster, Fault
from .process import CoracleError

__all__ = ["Cluster", "CoracleError", "Fault"]
