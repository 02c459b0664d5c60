// Waits in every way that libc offers, and prints for how many microseconds. Each wait is ended after 1000.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>
#include <x86intrin.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <functional>
#include <future>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Step = std::function<void()>;

std::atomic<bool> flag;

void expect(bool condition) {
    if (!condition) std::abort();
}

// Another thread does `end`.
void measure(
    const char* name, const Step& wait, const Step& end = [] {}) {
    flag = false;
    const Clock::time_point start = Clock::now();
    std::thread other([&] {
        std::this_thread::sleep_until(start + 1ms);
        end();
    });
    wait();
    std::printf("%s %.1f\n", name, std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    other.join();
}

void raise_flag() { flag = true; }

void spin() {
    while (!flag) {
    }
}

void clocks() {
    measure("usleep", [] { usleep(1000); });
    measure("rdtsc", [] {
        for (const auto start = __rdtsc(); __rdtsc() - start < 1'000'000;) {
        }
    });
    measure("clock", [] {
        for (const auto start = std::chrono::system_clock::now();
             std::chrono::system_clock::now() - start < 1ms;) {
        }
    });
    measure("poll-timeout", [] { expect(poll(nullptr, 0, 1) == 0); });
}

void spins() {
    measure("spin", spin, raise_flag);
    const auto count = [] {
        for (volatile long laps = 0; !flag;) laps = laps + 1;
    };
    measure("counting-spin", count, raise_flag);
    const auto pause = [] {
        while (!flag) _mm_pause();
    };
    measure("pause-spin", pause, raise_flag);
    const auto yield = [] {
        while (!flag) sched_yield();
    };
    measure("yield-spin", yield, raise_flag);
    // The library works out what a spin reads. With a wrong address it would never see the write.
    const auto relative = [] { asm volatile("1: cmpb $0, %0; je 1b" : : "m"(flag) : "cc"); };
    measure("relative-spin", relative, raise_flag);
    const auto indexed = [] {
        asm volatile(
            "lea -4096(%0), %%r13; mov $520, %%r12; 1: movzbl -64(%%r13,%%r12,8), %%eax; test %%eax, %%eax; "
            "je 1b"
            :
            : "r"(&flag)
            : "rax", "r12", "r13", "cc", "memory");
    };
    measure("indexed-spin", indexed, raise_flag);
    const auto distant = [] {
        asm volatile("lea 70000(%0), %%r12; 1: testb $1, -70000(%%r12); je 1b"
                     :
                     : "r"(&flag)
                     : "r12", "cc", "memory");
    };
    measure("distant-spin", distant, raise_flag);
    measure("computation", [] {
        for (volatile long laps = 0; laps < 100'000'000;) laps = laps + 1;
        usleep(1000);
    });
}

void locks() {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    measure(
        "semaphore", [&] { sem_wait(&semaphore); }, [&] { sem_post(&semaphore); });

    std::mutex mutex;
    std::condition_variable condition;
    const auto wait = [&] {
        std::unique_lock lock(mutex);
        condition.wait(lock, [] { return flag.load(); });
    };
    measure("condition", wait, [&] {
        const std::lock_guard lock(mutex);
        flag = true;
        condition.notify_one();
    });
    measure("condition-timeout", [&] {
        std::unique_lock lock(mutex);
        expect(condition.wait_for(lock, 1ms) == std::cv_status::timeout);
    });
    measure("mutex", [&] {
        const std::jthread holder([&] {
            const std::lock_guard lock(mutex);
            usleep(1000);
        });
        usleep(10);
        const std::lock_guard lock(mutex);
    });

    measure("once", [] {
        std::once_flag once;
        const std::jthread first([&] { std::call_once(once, usleep, 1000); });
        usleep(10);
        std::call_once(once, std::abort);
    });

    std::promise<void> promise;
    measure(
        "future", [&] { promise.get_future().wait(); }, [&] { promise.set_value(); });
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    const auto meet = [&] { pthread_barrier_wait(&barrier); };
    measure("barrier", meet, meet);
    measure("c11", [] {
        thrd_t thread{};
        int result = 0;
        const auto body = [](void*) {
            const timespec span{0, 1'000'000};
            return thrd_sleep(&span, nullptr) + 7;
        };
        expect(thrd_create(&thread, body, nullptr) == thrd_success &&
               thrd_join(thread, &result) == thrd_success && result == 7);
    });
    measure("join", [] { std::thread(usleep, 1000).join(); });

    std::thread endless([&] { sem_wait(&semaphore); });
    measure(
        "cancel", [&] { endless.join(); }, [handle = endless.native_handle()] { pthread_cancel(handle); });
}

void descriptors() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    char byte = 0;
    const auto put = [&] { expect(write(ends[1], "x", 1) == 1); };
    const auto take = [&] { expect(read(ends[0], &byte, 1) == 1); };
    measure("read", take, put);

    pollfd entry{ends[0], POLLIN, 0};
    measure(
        "poll", [&] { expect(poll(&entry, 1, 5000) == 1); }, put);
    take();
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    measure(
        "select", [&] { expect(select(ends[0] + 1, &set, nullptr, nullptr, nullptr) == 1); }, put);
    take();
    const int poller = epoll_create1(0);
    epoll_event event{.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
    measure(
        "epoll", [&] { expect(epoll_wait(poller, &event, 1, -1) == 1); }, put);
    take();

    std::vector<char> sent(4 << 20, 'y');
    std::vector<char> received(sent.size());
    sent.back() = 'z';
    measure(
        "full-socket", [&] { expect(write(ends[1], sent.data(), sent.size()) == std::ssize(sent)); },
        [&] { expect(recv(ends[0], received.data(), received.size(), MSG_WAITALL) == std::ssize(sent)); });
    expect(sent == received);
}

void timers() {
    std::signal(SIGALRM, [](int) { raise_flag(); });
    const itimerval soon{.it_value = {0, 1000}};
    measure("timer-spin", [&] {
        setitimer(ITIMER_REAL, &soon, nullptr);
        spin();
    });
    const auto interrupted = [] { expect(sleep(5) == 4 && flag); };
    measure("signal", interrupted, [self = pthread_self()] { pthread_kill(self, SIGALRM); });
    measure("timerfd", [] {
        const int fd = timerfd_create(CLOCK_MONOTONIC, 0);
        const itimerspec every{{0, 250'000}, {0, 250'000}};
        timerfd_settime(fd, 0, &every, nullptr);
        for (std::uint64_t expiries = 0, total = 0; total < 4; total += expiries)
            expect(read(fd, &expiries, sizeof expiries) > 0);
        close(fd);
    });
}

void processes() {
    measure("fork", [] {
        const pid_t child = fork();
        if (child == 0) _exit(usleep(1000) + 7);
        int status = 0;
        expect(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    });
    measure("system", [] { expect(std::system("sleep 0.001") == 0); });
    measure("popen", [] {
        FILE* output = popen("sleep 0.0005; echo; exec sleep 0.0005 >&-", "r");
        expect(std::fgetc(output) == '\n' && pclose(output) == 0);
    });
}

}  // namespace

int main(int count, char** arguments) {
    const std::string_view mode = count > 1 ? arguments[1] : "";
    if (mode == "for-ever") spin();
    if (mode == "daemon")
        return daemon(1, 1) != 0 || usleep(100'000) != 0 || std::puts("still here") < 0 ? 1 : 0;
    if (mode == "search") {
        std::vector<char> bytes(256 << 20);
        bytes.back() = 1;
        for (volatile char* next = bytes.data(); *next == 0;) ++next;
        return 0;
    }
    if (mode == "own-handler") {
        std::signal(SIGSEGV, [](int) { _exit(__rdtsc() != 0 ? 42 : 1); });
        *reinterpret_cast<volatile char*>(__rdtsc() % 2 + 8) = 0;
    }
    for (const auto group : {clocks, spins, locks, descriptors, timers, processes}) group();
}
