"""The agent's commands that start the master and the slave groups.

Slurm's options are arguments of sbatch. #SBATCH lines have a quoting of their own, so none is written.
"""

import re

from .site_file import Job, Site

WARNING_SECONDS = 120


def warning_seconds(job: Job) -> int:
    """How long before the time limit the programs get SIGTERM."""
    if not job.time:
        return WARNING_SECONDS
    *days, hours, minutes, seconds = map(int, re.split("[-:]", job.time))
    return max(1, min(WARNING_SECONDS, (((sum(days) * 24 + hours) * 60 + minutes) * 60 + seconds) // 4))


def sbatch_options(job: Job, signalled: str) -> list[str]:
    values = {
        "partition": job.partition,
        "account": job.account,
        "time": job.time,
        "nodes": job.nodes,
        "ntasks-per-node": job.ranks_per_node,
        "cpus-per-task": job.threads,
        "mem": job.memory,
        "gpus-per-node": job.gpus,
        "signal": f"{signalled}TERM@{warning_seconds(job)}",
    }
    options = [f"--{name}={value}" for name, value in values.items() if value]
    if not job.threads:
        options.append("--exclusive")
        if not job.memory and not any(option.startswith("--mem") for option in job.sbatch):
            options.append("--mem=0")
    return [*options, *job.sbatch]


def clusters_of(job: Job) -> set[str]:
    matches = (re.fullmatch(r"--clusters?=(.+)", option) for option in job.sbatch)
    return {match[1] for match in matches if match}


def resource_options(job: Job, given: list[str]) -> list[str]:
    """With no scheduler there is no allocation to follow."""
    taken = {word.partition("=")[0] for word in given}
    values = {"--threads": job.threads, "--memory": job.memory}
    return [f"{option}={value}" for option, value in values.items() if value and option not in taken]


def device_option(job: Job, given: list[str]) -> list[str]:
    is_given = any(word.partition("=")[0] == "--device" for word in given)
    return [f"--device={job.device}"] if job.device and not is_given else []


def master_job(site: Site, job: Job, words: list[str]) -> list[str]:
    if words[0] != "qmc":
        words = [*words, *device_option(job, words)]
    if site.has_slurm:
        return ["submit_master", *sbatch_options(job, "B:"), "agent.sh", "master", *words]
    return ["start", "master", "master", *words, *resource_options(job, words)]


def group_jobs(site: Site, job: Job, count: int, address: str) -> list[str]:
    slave = ["--job-file=run.job", f"--connect={address}", *device_option(job, [])]
    if not site.has_slurm:
        return ["start_groups", str(count), *slave, *resource_options(job, [])]
    if job.nodes * job.ranks_per_node == 1:
        return ["submit_groups", str(count), *sbatch_options(job, "B:"), "agent.sh", "lone_slave", *slave]
    return ["submit_groups", str(count), *sbatch_options(job, ""), "agent.sh", "group", job.mpi, *slave]
