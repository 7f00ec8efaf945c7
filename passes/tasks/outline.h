// A loop nest as a tree of places, and the task that each place belongs to.
#pragma once

#include <deque>

#include "passes/analysis/nest.h"

namespace pleat {

struct Task;

// One occurrence of a statement. Only those on the way to a `Produce` are taken apart.
struct Place {
    Term statement;
    Place* parent = nullptr;
    size_t operand = 0;  // Of the parent.
    std::vector<Place*> children{};
    // Places are numbered in the order of the text.
    size_t number = 0;
    size_t last_inside = 0;
    // The arrays that the place itself accesses, inputs apart.
    std::vector<Term> touched{};
    std::vector<Term> written{};
    const Task* owner = nullptr;

    bool holds(const Place* other) const {
        return number <= other->number && other->number <= last_inside;
    }
    // Whether each statement directly inside it runs just once.
    bool is_straight() const;
    // Whether several tasks can each go through it on their own, and stay in step.
    bool is_shareable() const;
    // From `outer`, or from the root.
    std::vector<Turn> path_from(const Place* outer = nullptr) const;
};

// The main task, or that of one production of an async stage. A task runs all of the loops and
// branches in its scope, but only the statements that it owns.
struct Task {
    Term stage;  // Null for the main task.
    Place* scope = nullptr;
    const Task* parent = nullptr;  // It forks this task off, on reaching the scope.

    // This task, or the nearest that it descends from, whose scope holds the place.
    const Task* at(const Place* place) const {
        return scope->holds(place) ? this : parent->at(place);
    }
};

// The fork after which two tasks run side by side.
struct Parting {
    const Task* task;
    Place* place;
};
Parting parting_of(const Task* a, const Task* b);

class Outline {
public:
    explicit Outline(const Pipeline& pipeline);

    std::deque<Place> places;  // By number.
    std::deque<Task> tasks;    // The main one first.

    // The block that holds a production and the readers after it. Null if it has none.
    Place* round_of(const Place& production) const;
    // Each is null if there is none around the place.
    static Place* storage_of(Term array, const Place& place);
    static Place* production_of(Term array, const Place& place);

private:
    Place* add(Term statement, Place* parent, size_t operand);
    Place* scope_for(const Place& production, const Place& storage) const;
    const Task* owner_of(Place& place);

    const Pipeline& pipeline_;
};

// Whether the statement reads or writes the array. A prefetch does neither.
bool touches(Term statement, Term array);

}  // namespace pleat
