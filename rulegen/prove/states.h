// The states of one task, as terms for the solver; docs/proofs.md lists the axioms.
//
// A state is a number that stands for the task's memory and for all its dealings with other tasks.
// It is positive while the task runs, negative once it has failed or waits for ever, and 0 once its
// behaviour is undefined. In a program with no race, only an acquire or an atomic statement shows a
// task what others did, so between those it can be reasoned about alone. What it may read and write
// there, in bounds and with no race, are unknown predicates of the state: a replacement may access
// only what it can show from its pattern's accesses.
//
// A vector is a scalar term over the variable `lane()`.
#pragma once

#include <string>
#include <vector>

#include "core/term/traverse.h"

namespace pleat {

// Two elements of folded storage can share a slot.
struct Place {
    Term element;
    Term slot;
};

// An element that a statement or an expression certainly leaves alone.
struct Spared {
    Place place;
    Elem elem;
};

// The latest stores, or else the latest releases, are kept apart from the rest of the history, so
// that two runs of them are compared by what they amount to.
struct State {
    struct Write {
        Term when;
        Place place;
        Term value;
        // For a vector, a function that gives the last lane to be stored in a slot, if any is.
        Term last_lane = {};
    };
    struct Gift {
        Term semaphore;
        Term permits;  // Never negative.
    };

    explicit State(Term history) : history(history) {}

    Term history;
    std::vector<Write> writes;
    std::vector<Gift> gifts;
};

class StateTheory {
public:
    explicit StateTheory(Context& context) : context_(context) {}

    Term unknown(std::string_view name, Elem elem = Elem::Index);
    Term call(std::string_view function, Elem result, const std::vector<Term>& arguments);
    void assume(Term axiom) { axioms_.push_back(axiom); }
    // Asked once, when all else is done.
    Term axioms();

    Term lane() const { return context_.variable("any lane'"); }
    Term in_every_lane(Term claim);
    // Equal for two vectors if their lanes are.
    Term number_of_vector(Term vector);

    // Any state of a running task.
    Term any_state();
    Term number(const State& state);
    State choice(Term condition, State then, State otherwise);
    // After a step of which nothing is known but its name and arguments.
    // A store to an element that it spares might as well come after it.
    State after(const State& state, std::string_view step, std::vector<Term> arguments,
                const std::vector<Spared>& spared = {});

    void undefined_unless(State& state, Term condition);
    void fail_unless(State& state, Term condition);

    // The value of an expression that may read any memory.
    Term observe(State& state, std::string_view expression, Elem elem,
                 const std::vector<Term>& arguments, const std::vector<Spared>& spared);
    // The expression reads the same in both states, if it may be read at all.
    void assume_unchanged(std::string_view expression, const std::vector<Term>& arguments,
                          Term from, Term to);
    void assume_unchanged(Spared element, Term from, Term to) {
        assume_unchanged(about_element(element.place, element.elem), from, to);
    }
    // Whatever may be read in one state may be read in the other, and has the same value there.
    void carry_reads(Term from, Term to) { carried_.emplace_back(from, to); }

    Term load(State& state, Place place, Elem elem, Term when);
    void store(State& state, Place place, Term value, Term when);
    void acquire(State& state, Term semaphore, Term permits);
    void release(State& state, Term semaphore, Term permits);

private:
    // What a read gives, as a number: floats have no equality that would serve.
    struct Reading {
        Term is_allowed;
        Term token;
    };
    struct Question {
        std::string name;
        std::vector<Term> arguments;
        bool operator==(const Question&) const = default;
    };
    struct Content {
        Term is_held;  // Whether the slot holds the element.
        Term value;
    };

    Reading answer(const Question& question, Term history);
    Reading ask(Question question, Term history);
    static Question about_element(Place place, Elem elem);
    Term may_write(Place place, Elem elem, Term history);
    void assume_unchanged(const Question& question, Term from, Term to);
    // The state without its latest stores to those elements, and those stores.
    std::pair<State, std::vector<State::Write>> split(State state,
                                                      const std::vector<Spared>& spared);
    Content content(const State& state, Place place, Elem elem);
    Term amount_to_the_same(const State& a, const State& b);
    Term are_alike(Term a, Term b);
    Term last_lane_of(Term slot, Term when);
    void instantiate_lanes();
    void settle(State& state) { state = State(number(state)); }
    void settle_all_but_writes_of(State& state, Elem elem);

    Context& context_;
    std::vector<Term> axioms_;
    int unknowns_ = 0;
    std::vector<std::pair<State, Term>> numbered_;
    TermMap<Term> numbers_;
    std::vector<Question> questions_;
    std::vector<std::pair<Term, Term>> carried_;
    // Each claim about every lane, with a lane at which it fails if it does at any.
    std::vector<std::pair<Term, Term>> lane_claims_;
    std::vector<std::pair<Term, Term>> vectors_;  // With their numbers.
    TermMap<Term> last_lanes_;
};

}  // namespace pleat
