"""Everything that the service remembers, in one database: images, jobs, exams, deliveries and the audit trail."""
