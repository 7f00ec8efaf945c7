// A linear inequality over a few integer unknowns: `constant + sum(coefficient * unknown) >= 0`.
#pragma once

#include <array>
#include <bit>
#include <numeric>

#include "core/ir/scalar.h"

namespace pleat {

using ColumnSet = uint32_t;
inline constexpr int max_columns = 32;

template <typename Visit>
void for_each_column(ColumnSet columns, Visit visit) {
    for (; columns != 0; columns &= columns - 1) visit(std::countr_zero(columns));
}

class Inequality {
public:
    // Leaves the coefficients unset: only those of `columns()` are ever read.
    Inequality() {}  // NOLINT(modernize-use-equals-default)

    ColumnSet columns() const { return columns_; }
    int64_t constant() const { return constant_; }
    int64_t operator[](int column) const { return (columns_ >> column & 1) != 0 ? coefficients_[column] : 0; }

    // An inequality that overflowed, or that could not be stated, says nothing and is dropped.
    bool is_void() const { return is_void_; }
    void make_void() { is_void_ = true; }

    void add_constant(Wide value) { constant_ = narrowed(constant_ + value); }
    void add(int column, Wide coefficient) {
        coefficients_[column] = narrowed((*this)[column] + coefficient);
        columns_ = (columns_ & ~(1U << column)) | static_cast<ColumnSet>(coefficients_[column] != 0) << column;
    }
    void add(const Inequality& other, int64_t factor) {
        is_void_ |= other.is_void_;
        add_constant(Wide{other.constant_} * factor);
        for_each_column(other.columns_, [&](int column) { add(column, Wide{other.coefficients_[column]} * factor); });
    }

    int64_t common_factor() const {
        int64_t factor = 0;
        for (ColumnSet rest = columns_; rest != 0 && factor != 1; rest &= rest - 1) {
            factor = std::gcd(factor, coefficients_[std::countr_zero(rest)]);
        }
        return factor;
    }

    // Over the integers `2x - 1 >= 0` is `x - 1 >= 0`.
    void tighten() {
        const int64_t factor = common_factor();
        if (factor <= 1) return;
        for_each_column(columns_, [&](int column) { coefficients_[column] /= factor; });
        constant_ = floor_div(constant_, factor);
    }

    // Whether the coefficients are those of `other` times `sign`.
    bool is_parallel(const Inequality& other, int sign) const {
        if (columns_ != other.columns_) return false;
        for (ColumnSet rest = columns_; rest != 0; rest &= rest - 1) {
            const int column = std::countr_zero(rest);
            if (coefficients_[column] != sign * other.coefficients_[column]) return false;
        }
        return true;
    }

private:
    int64_t narrowed(Wide value) {
        if (value < INT64_MAX && value > -INT64_MAX) return static_cast<int64_t>(value);
        is_void_ = true;
        return 1;
    }

    ColumnSet columns_ = 0;
    bool is_void_ = false;
    int64_t constant_ = 0;
    std::array<int64_t, max_columns> coefficients_;
};

}  // namespace pleat
