// A loop nest as a tree of places, and the task that each place belongs to.
#pragma once

#include <deque>

#include "passes/analysis/nest.h"

namespace pleat {

struct Task;

// One occurrence of a statement. Only those on the way to a `Produce` are taken apart.
struct Spot {
    Term statement;
    Spot* parent = nullptr;
    size_t operand = 0;  // Of the parent.
    std::vector<Spot*> children{};
    // Places are numbered in the order of the text.
    size_t number = 0;
    size_t last_inside = 0;
    // The arrays that the place itself accesses, inputs apart.
    std::vector<Term> touched{};
    std::vector<Term> written{};
    const Task* owner = nullptr;

    bool holds(const Spot* other) const {
        return number <= other->number && other->number <= last_inside;
    }
    // Whether each statement directly inside it runs just once.
    bool is_straight() const;
    // Whether several tasks can each go through it on their own, and stay in step.
    bool is_shareable() const;
    // From `outer`, or from the root.
    std::vector<Turn> path_from(const Spot* outer = nullptr) const;
};

// The main task, or that of one production of an async stage. A task runs all of the loops and
// branches in its scope, but only the statements that it owns.
struct Task {
    Term stage;  // Null for the main task.
    Spot* scope = nullptr;
    const Task* parent = nullptr;  // It forks this task off, on reaching the scope.

    // This task, or the nearest that it descends from, whose scope holds the place.
    const Task* at(const Spot* place) const {
        return scope->holds(place) ? this : parent->at(place);
    }
};

// The fork after which two tasks run side by side.
struct Parting {
    const Task* task;
    Spot* place;
};
Parting parting_of(const Task* a, const Task* b);

class Outline {
public:
    explicit Outline(const Pipeline& pipeline);

    std::deque<Spot> places;  // By number.
    std::deque<Task> tasks;   // The main one first.

    // The block that holds a production and the readers after it. Null if it has none.
    Spot* round_of(const Spot& production) const;
    // Each is null if there is none around the place.
    static Spot* storage_of(Term array, const Spot& place);
    static Spot* production_of(Term array, const Spot& place);

private:
    Spot* add(Term statement, Spot* parent, size_t operand);
    Spot* scope_for(const Spot& production, const Spot& storage) const;
    const Task* owner_of(Spot& place);

    const Pipeline& pipeline_;
};

// Whether the statement reads or writes the array. A prefetch does neither.
bool touches(Term statement, Term array);

}  // namespace pleat
