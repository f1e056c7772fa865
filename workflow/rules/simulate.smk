rule plan:
    """Store the plan behind this run's jobs: the shards that can be reused, and the tasks that make the rest."""
    output:
        receipt=RECEIPTS["plan"],
        plan=report(PLAN, caption="../report/plan.rst", category="Design"),
    shell:
        "{STAGE:q} plan {FOLDER:q} {output.receipt:q} {KEYS[plan]}"


rule simulate:
    """Submit one experiment's tasks to the shared cluster. Its shards lie outside the outputs, which a rerun deletes."""
    input:
        receipt=RECEIPTS["plan"],
        plan=PLAN,
        shared=lambda wildcards: RUN.awaited(wildcards.experiment),
    output:
        manifest=str(RUN.folder.manifest("{experiment}")),
    priority: lambda wildcards: RUN.priority(wildcards.experiment)
    threads: 0
    resources:
        submitters=1,
    shell:
        "{STAGE:q} simulate {FOLDER:q} {wildcards.experiment:q}"


rule assemble:
    """Build the cube from the shards."""
    input:
        manifests=MANIFESTS,
    output:
        receipt=RECEIPTS["assemble"],
        cube=CUBE,
    shell:
        "{STAGE:q} assemble {FOLDER:q} {output.receipt:q} {KEYS[assemble]}"
