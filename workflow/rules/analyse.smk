rule check:
    """Judge every claim that applies, and write the summary tables."""
    input:
        receipt=RECEIPTS["assemble"],
        cube=CUBE,
    output:
        receipt=RECEIPTS["check"],
        verdicts=report(VERDICTS, caption="../report/verdicts.rst", category="Results"),
    shell:
        "{STAGE:q} check {FOLDER:q} {output.receipt:q} {KEYS[check]}"


rule report:
    """Draw the figures and write the page."""
    input:
        receipt=RECEIPTS["check"],
        cube=CUBE,
        verdicts=VERDICTS,
    output:
        receipt=RECEIPTS["report"],
        page=report(REPORT, caption="../report/page.rst", category="Results"),
    threads: min(4, RUN.budget.cores)
    shell:
        "{STAGE:q} report {FOLDER:q} {output.receipt:q} {KEYS[report]} {threads}"
