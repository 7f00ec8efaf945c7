// Counts the work done on a context's terms, so that a pass can be stopped at the same point on
// every machine. A step is about the cost of building or visiting one term.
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
    // For places where nothing is half done, so that every cache stays right.
    void stop_if_spent() const {
        if (spent_ > limit_) throw OverBudget();
    }

private:
    friend class BudgetScope;
    int64_t spent_ = 0;
    int64_t limit_ = std::numeric_limits<int64_t>::max();
};

// Allows so many more steps while it lives.
class BudgetScope {
public:
    BudgetScope(Budget& budget, int64_t steps)
        : budget_(budget), outer_(std::exchange(budget.limit_, budget.spent_ + steps)) {}
    ~BudgetScope() { budget_.limit_ = outer_; }
    BudgetScope(const BudgetScope&) = delete;
    BudgetScope& operator=(const BudgetScope&) = delete;

private:
    Budget& budget_;
    int64_t outer_;
};

}  // namespace pleat
