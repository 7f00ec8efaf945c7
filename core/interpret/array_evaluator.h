// Evaluates array expressions as they are written: every view is a copy, and every operation goes
// through its elements in order. It shares no index arithmetic with the compiler.
#pragma once

#include "core/data/array.h"
#include "core/interpret/evaluator.h"
#include "core/ir/arrays.h"

namespace pleat {

class ArrayEvaluator {
public:
    // A scalar unless it has an array.
    struct Datum {
        Scalar scalar;
        std::shared_ptr<Array> array;
    };
    using Data = std::vector<Datum>;

    ArrayEvaluator(Evaluator& scalars, std::function<void(Term)> run_check)
        : scalars_(scalars), run_check_(std::move(run_check)) {}

    // These raise `Error` for a failed check, and for a size or index that a check should have
    // caught.
    void run(Term item);
    Data evaluate(Term term);

    void bind(Term binder, const Datum& value);
    // Null if the variable names no array.
    const Array* find(Term variable) const;

private:
    Datum one(Term term) { return evaluate(term).front(); }
    int64_t index(Term term) { return one(term).scalar.bits; }
    Point point_of(Terms coordinates);
    Datum in_rule(Term term);
    Data evaluate_each(Terms terms);
    Data call(Term function, const Data& arguments);
    Data combined(Term function, Data left, const Data& right);
    Datum view(Term term);
    Datum stack(const Data& rows, const Layout& layout);
    Data stacks(const std::vector<Data>& rows, Term operation);
    Data over_rows(Term operation);
    Data repeat(Term loop);
    Data sweep(Term sweep);
    Data start(Term sink);
    void feed(Term sink, Data& state, const Data& values, int64_t bin);
    void add_into(Term item);

    Evaluator& scalars_;
    std::function<void(Term)> run_check_;
    TermMap<std::shared_ptr<Array>> arrays_;
    TermMap<Data> running_;
    TermMap<Term> expansions_;
};

}  // namespace pleat
