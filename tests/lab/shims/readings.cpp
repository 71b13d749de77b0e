// Prints what each clock says about a pause, or waits on each kind of deadline.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <omp.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

using namespace std::chrono;

static void print_clocks()
{
    timeval day;
    timespec utc;
    tms used;
    rusage usage;
    gettimeofday(&day, nullptr);
    timespec_get(&utc, TIME_UTC);
    getrusage(RUSAGE_SELF, &usage);
    printf("%.6f ", omp_get_wtime());
    printf("%.6f ", duration<double>(steady_clock::now().time_since_epoch()).count());
    printf("%.6f %.6f ", day.tv_sec + day.tv_usec / 1e6, utc.tv_sec + utc.tv_nsec / 1e9);
    printf("%ld ", time(nullptr));
    printf("%.6f ", double(times(&used)) / sysconf(_SC_CLK_TCK));
    printf("%.6f %ld\n", double(clock()) / CLOCKS_PER_SEC, usage.ru_utime.tv_sec);
    fflush(stdout);
}

int main(int count, char **)
{
    if (count > 1) {
        std::mutex mutex;
        std::unique_lock<std::mutex> lock(mutex);
        std::promise<void> never;
        std::condition_variable().wait_until(lock, system_clock::now() + 100ms);
        std::condition_variable().wait_for(lock, 100ms);
        never.get_future().wait_for(100ms);
#pragma omp parallel num_threads(2)
        omp_get_wtime();
        return 0;
    }
    do
        print_clocks();
    while (getchar() != EOF);
}
