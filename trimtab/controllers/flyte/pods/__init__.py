"""From a task to its pod, and from that pod to a report. All pure."""
