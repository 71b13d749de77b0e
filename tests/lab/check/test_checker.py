"""The output check on real programs: what it masks, what it refuses to mask, and which bits it sees."""

import subprocess
from contextlib import contextmanager

import pytest

import hotloop
from hotloop.errors import ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.check.first_run import first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.workload import Workload
from hotloop.project.loading import load_project
from tests.projects import write_project

COMPILERS = {"c": "gcc", "cpp": "g++", "f90": "gfortran"}


def project_of(folder, ending, source, options="", run="./app", **settings):
    build = f"{COMPILERS[ending]} -O2 app.{ending} -o app -lm {options}"
    return write_project(folder, {f"app.{ending}": source}, **{"build": build, "run": run, **settings})


@contextmanager
def judging(folder):
    """The workload, and a function that runs one variant and gives its result."""
    with open_bench(load_project(folder)) as bench:
        workload = Workload(bench, first_run(bench, bench.project.run, "run"), timed=False)
        yield workload, lambda **recipe: workload.time_round([bench.build(Recipe(**recipe))], patient=True)[0]


def masked(folder):
    return [item.text for item in hotloop.check(folder).masked]


RANDOM_WALK = {
    "c": r"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <time.h>
        #include <unistd.h>
        int main(void) {
            double drift = 0, escape = 0;
            srand48(time(0) ^ getpid());
            for (int particle = 0; particle < 1000; particle++) {
                drift += 100 * drand48();
                escape += 1e-3 * drand48();
            }
            printf("particles = 1000\nmean drift = %.4f m/s\nescape time = %.4e\n", drift / 1000, escape / 1000);
        }
    """,
    "f90": """
        program decay
          real(8) :: draws(1000)
          integer :: ticks, length
          call system_clock(ticks)
          call random_seed(size=length)
          call random_seed(put=spread(ticks, 1, length))
          call random_number(draws)
          print '(a)', 'nuclei = 1000'
          print '(a, f8.5, a)', 'elapsed time until decay:', sum(draws) / 1000, ' seconds'
        end
    """,
}


@pytest.mark.parametrize("ending", RANDOM_WALK)
def test_a_random_result_with_the_unit_of_a_timing_is_not_masked(tmp_path, ending):
    with pytest.raises(ProgramError, match="varies between runs of the original, at line 2"):
        hotloop.check(project_of(tmp_path, ending, RANDOM_WALK[ending]))


def test_the_core_is_masked(tmp_path):
    source = r"""
        #define _GNU_SOURCE
        #include <sched.h>
        #include <stdio.h>
        int main(void) { printf("Rank: 0 Thread 0: Core %d\nsum = 42\n", sched_getcpu()); }
    """
    assert masked(project_of(tmp_path, "c", source)) == ["Rank: 0 Thread 0: Core <core>"]


def test_the_host_the_core_and_the_memory_are_masked_under_any_name(tmp_path):
    source = r"""
        #include <fstream>
        #include <iostream>
        #include <sched.h>
        #include <sys/resource.h>
        #include <sys/utsname.h>
        int main() {
            utsname names;
            rusage usage;
            unsigned core;
            long pages, resident;
            uname(&names);
            getcpu(&core, nullptr);
            getrusage(RUSAGE_SELF, &usage);
            std::ifstream("/proc/self/statm") >> pages >> resident;
            std::cout << "Rechner " << names.nodename << "\nKern " << core << "\nSpitze " << usage.ru_maxrss
                      << "\nSeiten " << resident << "\npeak memory of the mesh = 12 MB\n";
        }
    """
    assert masked(project_of(tmp_path, "cpp", source)) == [
        "Rechner <host>",
        "Kern <core>",
        "Spitze <memory use>",
        "Seiten <memory use>",
    ]


def test_a_cpu_load_is_masked(tmp_path):
    source = r"""
        #include <stdio.h>
        #include <sys/resource.h>
        #include <sys/time.h>
        static double in_seconds(struct timeval time) { return time.tv_sec + 1e-6 * time.tv_usec; }
        static double wall(void) { struct timeval now; gettimeofday(&now, 0); return in_seconds(now); }
        static double cpu(void) {
            struct rusage usage;
            getrusage(RUSAGE_SELF, &usage);
            return in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime);
        }
        int main(void) {
            double began = wall();
            for (volatile int work = 0; work < 3000000; work++) {}
            double elapsed = wall() - began;
            fprintf(stderr, "[M::stage::%.3f*%.2f] collected things\n", elapsed, cpu() / elapsed);
            printf("sum = 42\n");
        }
    """
    assert masked(project_of(tmp_path, "c", source)) == [
        "[M::stage::<time>*<share of time>] collected things"
    ]


def test_the_load_and_the_timings_that_a_script_takes_are_masked(tmp_path):
    source = """
        program load
          integer(8) :: began, ended, rate
          real(8) :: used
          call system_clock(began, rate)
          call cpu_time(used)
          call system_clock(ended)
          print '(a, es12.4, /, a)', 'load', used * rate / max(ended - began, 1), 'sum = 42'
        end
    """
    run = "a=$(date +%s%N); TIMEFORMAT='%P%%'; time ./app; echo $(($(date +%s%N) - a))"
    found = masked(project_of(tmp_path, "f90", source, run=run))
    assert sorted(found) == ["<share of time>%", "<time>", "load <share of time>"]


TIMER_TABLES = {
    "f90": """
        program table
          character(12) :: names(4) = [character(12) :: 'refine', 'load balance', 'godunov', 'flag']
          integer(8) :: began, ended, rate
          integer :: part, work, amounts(4)
          integer, volatile :: spin
          real(8) :: seconds(4)
          character(12) :: word
          call get_command_argument(1, word)
          read (word, *) amounts(1)
          amounts(2:) = [0, 30000000, 1000000]
          do part = 1, 4
            call system_clock(began, rate)
            do work = 1, amounts(part)
              spin = work
            end do
            call system_clock(ended)
            seconds(part) = dble(ended - began) / rate
          end do
          print '(a, /, a)', 'energy = 1.5', '     seconds       %    STEP'
          do part = 1, 4  ! rows under 0.1% are left out
            if (seconds(part) > sum(seconds) / 1000) &
              print '(f12.3, f8.1, 4x, a)', seconds(part), 100 * seconds(part) / sum(seconds), names(part)
          end do
          print '(f12.3, f8.1, 4x, a)', sum(seconds), 100., 'TOTAL'
        end
    """,
    "c": r"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <time.h>
        static double now(void) {
            struct timespec time;
            clock_gettime(CLOCK_MONOTONIC, &time);
            return time.tv_sec + 1e-9 * time.tv_nsec;
        }
        int main(int count, char **words) {
            const char *names[] = {"refine", "io", "solve"};
            int amounts[] = {atoi(words[1]), 0, 30000000};
            printf("energy = 1.5\n");
            for (int part = 0; part < 3; part++) {
                double began = now();
                for (volatile int work = 0; work < amounts[part]; work++) {}
                double seconds = now() - began;
                if (seconds > 1e-4)
                    printf("%s: 1 call, %.2f ms\n", names[part], 1000 * seconds);
            }
        }
    """,
}


@pytest.mark.parametrize("ending", TIMER_TABLES)
def test_the_rows_of_a_timer_table_may_come_and_go(tmp_path, ending):
    folder = project_of(tmp_path, ending, TIMER_TABLES[ending], run="./app ${WORK:-3000000}")
    source = (folder / f"app.{ending}").read_bytes()
    with judging(folder) as (_, variant):
        assert variant(env={"WORK": "0"}).outcome is Outcome.TIMED
        assert variant().outcome is Outcome.TIMED
        assert variant(files={f"app.{ending}": source.replace(b"1.5", b"1.6")}).outcome is Outcome.WRONG


VERSIONED = r"""
    #include <stdio.h>
    int main(void) { printf("%s\nchecksum = %d\n", VERSION, 6 * 7); }
"""


@pytest.mark.parametrize(
    ("options", "run"),
    [
        ("""-DVERSION=\\"$(git describe --tags --dirty)\\" """, "./app"),
        ("""-DVERSION=\\"sources:x$(md5sum < app.c | cut -c1-8)\\" """, "./app; git status --short app.c"),
    ],
    ids=["git describe", "a digest of the source"],
)
def test_a_version_line_does_not_fail_every_patch(tmp_path, options, run):
    folder = project_of(tmp_path, "c", VERSIONED, options, run)
    git = "git init -q; git add .; git -c user.name=test -c user.email=test@example.org commit -qm a; git tag v1.2"
    subprocess.run(git, shell=True, cwd=folder, check=True)
    with judging(folder) as (workload, variant):
        assert variant(files={"app.c": VERSIONED.replace("6 * 7", "7 * 6").encode()}).outcome is Outcome.TIMED
        assert any("<build stamp>" in note for note in workload.summary().masked)
        assert (
            "checksum = 49" in variant(files={"app.c": VERSIONED.replace("6 * 7", "7 * 7").encode()}).detail
        )


@pytest.mark.parametrize(
    ("reading", "options"),
    [
        ("syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time)", ""),
        ("clock_gettime(CLOCK_MONOTONIC, &time)", "-static"),
    ],
    ids=["a raw system call", "a static binary"],
)
def test_a_timing_that_no_fake_clock_reaches_is_found_by_pausing(tmp_path, reading, options):
    source = r"""
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        static long now(void) {
            struct timespec time;
            READING;
            return time.tv_sec * 1000000000L + time.tv_nsec;
        }
        int main(void) {
            long began = now();
            for (int nap = 0; nap < 100; nap++) /* as long on a busy machine as on a quiet one */
                usleep(1000);
            printf("%ld\nsum = 42\n", now() - began);
        }
    """
    assert masked(project_of(tmp_path, "c", source.replace("READING", reading), options)) == ["<time>"]


HARMONIC = {
    "c": r"""
        #include <stdio.h>
        int main(void) {
            double sum = 0, back = 0;
            for (int i = 1; i <= 1000; i++) sum += 1.0 / (ORDER);
            back = sum;
            for (int i = 1; i <= 1000; i++) back -= 1.0 / i;
            printf("%*d terms: %.4f\n", 5, 1000, sum);
            if (NOISE) printf("left over: %e\n", back);
        }
    """,
    "cpp": r"""
        #include <complex>
        #include <iostream>
        int main() {
            std::complex<double> sum;
            for (int i = 1; i <= 1000; i++) sum += 1.0 / (ORDER);
            std::cout << sum << "\n";
        }
    """,
    "f90": """
        program harmonic
          real(8) :: sums(2) = 0
          do i = 1, 1000
            sums = sums + 1d0 / (ORDER)
          end do
          print '(2f8.4)', sums
        end
    """,
}


def summing(ending, order="i", noise=0):
    return HARMONIC[ending].replace("ORDER", order).replace("NOISE", str(noise))


@pytest.mark.parametrize("ending", HARMONIC)
def test_digits_that_are_not_printed_count(tmp_path, ending):
    with judging(project_of(tmp_path, ending, summing(ending))) as (_, variant):
        backwards = variant(files={f"app.{ending}": summing(ending, "1001 - i").encode()})
        assert variant(files={f"app.{ending}": summing(ending, "i + 0").encode()}).outcome is Outcome.TIMED
    assert backwards.outcome is Outcome.WRONG
    assert backwards.detail.startswith("only last digits differ")
    assert "7.4854708605503" in backwards.detail
    assert backwards.rtol < 1e-14


def test_rtol_admits_rounding_and_its_noise_but_no_other_change(tmp_path):
    folder = project_of(tmp_path, "c", summing("c", noise=1), check={"rtol": 1e-9})
    backwards = {"app.c": summing("c", "1001 - i", noise=1).encode()}
    shifted = summing("c", noise=1).replace("1000, sum", "1000, sum * (1 + 1e-8)")
    with judging(folder) as (workload, variant):
        assert variant(files=backwards).outcome is Outcome.TIMED
        assert 0 < workload.summary(Recipe(backwards)).largest_difference < 1e-14
        assert variant(files={"app.c": shifted.encode()}).outcome is Outcome.WRONG


def test_the_closing_summary_lists_what_was_masked(tmp_path, hotloop_command):
    folder = write_project(tmp_path, build="true", run="echo sum 42; echo pid $$", knobs={"K": [1, 2]})
    done = hotloop_command("tune", folder, "--space", "knobs", "--trials", "1")
    assert "line 2 of standard output: pid <process id>" in done.stdout
