// Counts the work done on a context's terms, so that a pass is cut short at the same point on every
// machine. A step is about the cost of building or visiting one term.
#pragma once

#include <cstdint>
#include <exception>
#include <limits>
#include <utility>

namespace pleat {

// Unwinds to whoever set the limit. It is no `Error`, so that nothing on the way takes it for one.
struct OverBudget : std::exception {
    const char* what() const noexcept override { return "a budget of steps is spent"; }
};

class Budget {
public:
    int64_t spent() const { return spent_; }
    void spend(int64_t steps = 1) { spent_ += steps; }
    // Once it does not, the answer to every hard question is "unknown".
    bool allows_proofs() const { return spent_ <= limits_.proofs; }
    // For places where nothing is half done, so that every cache stays right.
    void stop_if_spent() const {
        if (spent_ > limits_.all) throw OverBudget();
    }

private:
    friend class BudgetScope;
    struct Limits {
        int64_t proofs = std::numeric_limits<int64_t>::max();
        int64_t all = std::numeric_limits<int64_t>::max();
    };

    int64_t spent_ = 0;
    Limits limits_;
};

// While it lives, allows so many more steps with proofs, and then so many more without.
class BudgetScope {
public:
    BudgetScope(Budget& budget, int64_t with_proofs, int64_t without)
        : budget_(budget),
          outer_(std::exchange(budget.limits_, {budget.spent_ + with_proofs,
                                                budget.spent_ + with_proofs + without})) {}
    ~BudgetScope() { budget_.limits_ = outer_; }
    BudgetScope(const BudgetScope&) = delete;
    BudgetScope& operator=(const BudgetScope&) = delete;

private:
    Budget& budget_;
    Budget::Limits outer_;
};

}  // namespace pleat
