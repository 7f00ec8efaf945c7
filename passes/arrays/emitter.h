// Writes loop IR a statement at a time. A *place* is where a value is kept: a view of storage for
// an array, and a `Read` for a scalar.
#pragma once

#include "core/compile/pass.h"
#include "core/ir/arrays.h"

namespace pleat {

// A statement, or a `let` or `realize` whose body is all that follows.
struct OpenStatement {
    Term statement;
    bool wraps = false;
};
Term sequence(std::span<const OpenStatement> steps, Term rest);

class Emitter {
public:
    enum class Storage : bool { Program, Scratch };
    // The loop over one chunk: its number and its part of the range.
    using Chunk = std::function<void(Term number, Range range)>;
    struct Chunks {
        Term width;
        Term size;
        Term count;
    };

    explicit Emitter(Compilation& compilation);

    const std::vector<OpenStatement>& top_level() const { return frames_.front().steps; }
    // Whether a loop here may use the thread pool.
    bool may_be_parallel() const { return serial_depth_ == 0; }

    void add(Term statement);
    void let(Term variable, Term value);
    // The value as it is now, in a term that reads no memory.
    Term held(Term scalar, std::string_view name = "value");

    Term storage(Term model, const Layout& layout, Storage kind);
    Term scratch(std::string_view name, const Layout& layout);
    // A part of a tuple output is stored to as if it were an array of its own.
    Term output_place(const Parameter& output, size_t part);
    void store(Term place, Term value);

    void loop(std::string_view name, Range range, const std::function<void(Term index)>& fill,
              Term attribute = {});
    // Nothing inside runs on the thread pool.
    void serially(const std::function<void()>& fill);
    void branch(Term condition, const std::function<void()>& then,
                const std::function<void()>& otherwise = nullptr);

    // Cuts a range into chunks of at least `least` iterations. How it does so depends on sizes
    // alone, so that no result depends on the number of threads.
    Chunks chunks(Term width, Term least);
    void parallel(const Chunks& chunks, Term count, const Chunk& fill);

private:
    struct Frame {
        std::vector<OpenStatement> steps;
        Term runs;  // Of a serial loop: that it has an iteration. Otherwise null.
        TermSet variables;
    };

    // Storage whose size does not vary is kept outside serial loops, and is made empty if they are.
    Frame& home_of(Region& region);
    Term nested(Frame frame, const std::function<void()>& fill);
    void wrap(Frame& frame, Term statement);
    Term with_tuple_reads(Term scalar) const;
    void copy(Term place, Term view);

    Compilation& compilation_;
    Context& context_;
    std::vector<Frame> frames_;
    int serial_depth_ = 0;
    int wrappers_ = 0;
    TermSet named_storage_;
    TermMap<std::pair<Term, size_t>> tuple_parts_;
};

}  // namespace pleat
