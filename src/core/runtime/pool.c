/* parallel_for on a small pool of sleeping threads.
 *
 * The caller works too, and waits only for helpers that have joined. So a busy machine, where
 * helpers wake late or never, costs little more than a serial run.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "runtime.h"

enum {
    NANOSECONDS_PER_WORKER = 60000, /* less work than this does not repay waking a thread */
    SECOND = 1000000000,
    POLL_NANOSECONDS = SECOND / 20,
    LINGER_NANOSECONDS = 50000      /* pipelines run loops back to back */
};

typedef struct eqv_loop {
    eqv_context *context;
    pthread_t caller;
    eqv_kernel *kernel;
    const void *job;
    int64_t count;
    atomic_int_fast64_t next_task;
    atomic_int status;
    atomic_int helping; /* helpers inside the loop */
    int wanted;         /* helpers that may still join */
    struct eqv_loop *next;
} loop;

static struct pool {
    pthread_mutex_t lock;
    pthread_cond_t work_posted, helper_left;
    loop *loops;
    int threads;
    atomic_int wanted; /* the total over all loops */
} pool;

static void reset_pool(void)
{
    pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .work_posted = PTHREAD_COND_INITIALIZER,
                         .helper_left = PTHREAD_COND_INITIALIZER};
}

/* A forked child has none of the threads, and starts its own. */
__attribute__((constructor)) static void prepare_pool(void)
{
    reset_pool();
    pthread_atfork(NULL, NULL, reset_pool);
}

int eqv_should_stop(const eqv_arena *arena)
{
    eqv_context *context = arena->loop->context;
    if (context && pthread_equal(pthread_self(), arena->loop->caller))
        return eqv_cancelled(context);
    return context && context->cancel;
}

static void run_tasks(void *argument)
{
    loop *work = argument;
    int64_t task;
    while (!atomic_load(&work->status) &&
           (task = atomic_fetch_add(&work->next_task, 1)) < work->count) {
        eqv_arena arena = {.loop = work};
        int status = eqv_should_stop(&arena) ? EQV_CANCELLED : work->kernel(work->job, task, &arena);
        eqv_release(&arena);
        if (status)
            atomic_store(&work->status, status);
    }
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * (int64_t)SECOND + time.tv_nsec;
}

/* Sleeping costs more than a short wait. Yielding leaves the core to anyone who needs it. */
static void linger_until(atomic_int *counter, int nonzero)
{
    int64_t deadline = now() + LINGER_NANOSECONDS;
    while ((atomic_load(counter) != 0) != nonzero && now() < deadline)
        sched_yield();
}

static void *help(void *unused)
{
    for (;;) {
        linger_until(&pool.wanted, 1);
        pthread_mutex_lock(&pool.lock);
        while (!pool.wanted)
            pthread_cond_wait(&pool.work_posted, &pool.lock);
        loop *work = pool.loops;
        while (!work->wanted)
            work = work->next;
        work->wanted--;
        pool.wanted--;
        work->helping++;
        pthread_mutex_unlock(&pool.lock);

        run_tasks(work);

        pthread_mutex_lock(&pool.lock);
        if (--work->helping == 0)
            pthread_cond_broadcast(&pool.helper_left);
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

/* Signals are for the host's threads. If a thread cannot start, the others do its share. */
static void start_threads(int count)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    for (; pool.threads < count && pthread_create(&thread, NULL, help, NULL) == 0; pool.threads++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void run_on_pool(loop *work, int helpers)
{
    pthread_mutex_lock(&pool.lock);
    if (pool.threads < helpers)
        start_threads(helpers);
    work->wanted = helpers;
    work->next = pool.loops;
    pool.loops = work;
    pool.wanted += helpers;
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; i < helpers; i++)
        pthread_cond_signal(&pool.work_posted);

    run_tasks(work);

    linger_until(&work->helping, 0);
    pthread_mutex_lock(&pool.lock);
    loop **link = &pool.loops;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    pool.wanted -= work->wanted;
    while (work->helping) {
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_nsec += POLL_NANOSECONDS;
        soon = (struct timespec){soon.tv_sec + soon.tv_nsec / SECOND, soon.tv_nsec % SECOND};
        if (pthread_cond_timedwait(&pool.helper_left, &pool.lock, &soon)) {
            pthread_mutex_unlock(&pool.lock);
            eqv_cancelled(work->context); /* the helpers cannot poll */
            pthread_mutex_lock(&pool.lock);
        }
    }
    pthread_mutex_unlock(&pool.lock);
}

static int count_workers(const eqv_context *context, int64_t tasks, double nanoseconds)
{
    double useful = nanoseconds / NANOSECONDS_PER_WORKER;
    if (useful > tasks)
        useful = tasks;
    if (useful < 2)
        return 1;
    int workers = context && context->workers ? context->workers : eqv_default_workers();
    return workers < useful ? workers : (int)useful;
}

eqv_status eqv_parallel_for(eqv_context *context, eqv_kernel *kernel, const void *job,
                            int64_t count, double nanoseconds)
{
    loop work = {
        .context = context, .caller = pthread_self(), .kernel = kernel, .job = job, .count = count};
    int workers = count_workers(context, count, nanoseconds);
    if (workers == 1)
        run_tasks(&work);
    else if (context && context->executor)
        context->executor(context->host, run_tasks, &work, workers);
    else
        run_on_pool(&work, workers - 1);

    if (!work.status)
        return context && context->cancel ? eqv_cancelled(context) : EQV_OK;
    return eqv_fail(context, work.status,
                    work.status == EQV_CANCELLED ? "cancelled" : "out of memory");
}
