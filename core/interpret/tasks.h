// Interprets forks and semaphores. One task runs at a time, from one of its acquires or releases to
// the next, and a `Chooser` says whose turn it is.
#pragma once

#include "core/interpret/evaluator.h"
#include "core/interpret/happens_before.h"
#include "core/interpret/interpreter.h"

namespace pleat {

struct Buffer;

// What the tasks need of the interpreter of all other statements.
class TaskHost {
public:
    virtual ~TaskHost() = default;
    // The statement has no fork or semaphore in it.
    virtual void execute(Term statement) = 0;
    virtual void count_statement() = 0;
    // The storage that a `Realize` or `Allocate` asks for.
    virtual std::shared_ptr<Buffer> new_buffer(Term statement) = 0;
    virtual void set_buffer(Term array, std::shared_ptr<Buffer> buffer) = 0;
    // Whose accesses follow. Null once all tasks have ended.
    virtual void set_moment(const Moment* moment) = 0;
};

// Raises `Error` if all the tasks that are left wait for permits.
void run_tasks(Term statement, TaskHost& host, Evaluator& evaluator,
               const InterpreterOptions& options);

}  // namespace pleat
