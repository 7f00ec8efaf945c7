// A linear inequality over a few integer unknowns: `constant + sum(coefficient * unknown) >= 0`.
#pragma once

#include <array>
#include <bit>
#include <numeric>

#include "core/term/scalar.h"

namespace pleat {

using ColumnSet = uint32_t;
inline constexpr int max_columns = 32;

template <typename Visit>
void for_each_column(ColumnSet columns, Visit visit) {
    for (; columns != 0; columns &= columns - 1) visit(std::countr_zero(columns));
}

class Inequality {
public:
    Inequality() = default;

    ColumnSet columns() const { return columns_; }
    ColumnSet positive() const { return positive_; }
    ColumnSet negative() const { return columns_ & ~positive_; }
    // Those whose coefficient is neither 1 nor -1.
    ColumnSet scaled() const { return scaled_; }
    int64_t constant() const { return constant_; }
    int64_t operator[](int column) const { return coefficients_[column]; }

    // An inequality that overflowed, or that could not be stated, says nothing and is dropped.
    bool is_void() const { return is_void_; }
    void make_void() { is_void_ = true; }

    // `a * a_factor + b * b_factor`, for factors that are coefficients.
    Inequality(const Inequality& a, int64_t a_factor, const Inequality& b, int64_t b_factor)
        : is_void_(a.is_void_ || b.is_void_) {
        constant_ = plus(times(a.constant_, a_factor), times(b.constant_, b_factor));
        for_each_column(a.columns_ | b.columns_, [&](int column) {
            set(column, a[column] * a_factor + b[column] * b_factor);
        });
    }

    // The same, where it may fit only once its common factor is out.
    static Inequality tightened_sum(const Inequality& a, int64_t a_factor, const Inequality& b,
                                    int64_t b_factor) {
        const auto coefficient = [&](int column) {
            return a[column] * a_factor + b[column] * b_factor;
        };
        int64_t factor = 0;
        for_each_column(a.columns_ | b.columns_,
                        [&](int column) { factor = std::gcd(factor, coefficient(column)); });
        factor = std::max<int64_t>(factor, 1);
        Inequality sum;
        sum.is_void_ = a.is_void_ || b.is_void_;
        sum.add_constant(
            floor_div<Wide>(Wide{a.constant_} * a_factor + Wide{b.constant_} * b_factor, factor));
        for_each_column(a.columns_ | b.columns_,
                        [&](int column) { sum.set(column, coefficient(column) / factor); });
        return sum;
    }

    void add_constant(Wide value) {
        is_void_ |= value != static_cast<int64_t>(value);
        constant_ = plus(constant_, static_cast<int64_t>(value));
    }
    void add(int column, int64_t coefficient) {
        columns_ &= ~(1U << column);
        positive_ &= columns_;
        scaled_ &= columns_;
        set(column, plus(coefficients_[column], coefficient));
    }

    int32_t common_factor() const {
        if (scaled_ != columns_) return 1;
        int32_t factor = 0;
        for_each_column(columns_,
                        [&](int column) { factor = std::gcd(factor, coefficients_[column]); });
        return factor;
    }

    // Over the integers `2x - 1 >= 0` is `x - 1 >= 0`.
    void tighten() {
        const int32_t factor = common_factor();
        if (factor <= 1) return;
        scaled_ = 0;
        for_each_column(columns_, [&](int column) { set(column, coefficients_[column] / factor); });
        constant_ = floor_div<int64_t>(constant_, factor);
    }

    // Whether the coefficients are those of `other` times `sign`.
    bool is_parallel(const Inequality& other, int sign) const {
        if (columns_ != other.columns_ ||
            positive_ != (sign > 0 ? other.positive() : other.negative()))
            return false;
        for (ColumnSet rest = columns_; rest != 0; rest &= rest - 1) {
            const int column = std::countr_zero(rest);
            if (coefficients_[column] != sign * other.coefficients_[column]) return false;
        }
        return true;
    }

private:
    void set(int column, int64_t coefficient) {
        is_void_ |= static_cast<uint64_t>(coefficient) + INT32_MAX > uint64_t{2} * INT32_MAX;
        coefficients_[column] = static_cast<int32_t>(coefficient);
        columns_ |= static_cast<ColumnSet>(coefficients_[column] != 0) << column;
        positive_ |= static_cast<ColumnSet>(coefficients_[column] > 0) << column;
        scaled_ |= static_cast<ColumnSet>(static_cast<uint64_t>(coefficients_[column]) + 1 > 2)
                   << column;
    }

    int64_t plus(int64_t a, int64_t b) {
        is_void_ |= __builtin_add_overflow(a, b, &a) || a == INT64_MIN;
        return a;
    }
    int64_t times(int64_t a, int64_t b) {
        is_void_ |= __builtin_mul_overflow(a, b, &a);
        return a;
    }

    ColumnSet columns_ = 0;
    ColumnSet positive_ = 0;
    ColumnSet scaled_ = 0;
    bool is_void_ = false;
    int64_t constant_ = 0;
    std::array<int32_t, max_columns> coefficients_{};
};

}  // namespace pleat
