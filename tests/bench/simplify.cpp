// Simplifies each line of a file through the public library, as a compiler that links it would.
// Prints the results, and on standard error the time without parsing and printing.
#include <pleat/reasoner.h>

#include <chrono>
#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
    std::ifstream file(argc == 2 ? argv[1] : "");
    if (!file) {
        std::cerr << "usage: pleat-bench-simplify FILE\n";
        return 2;
    }
    pleat::Reasoner reasoner;
    std::vector<pleat::Expr> terms;
    for (std::string line; std::getline(file, line);) terms.push_back(reasoner.parse(line));

    const auto start = std::chrono::steady_clock::now();
    for (pleat::Expr& term : terms) term = reasoner.simplify(term);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

    for (const pleat::Expr term : terms) std::cout << term.str() << '\n';
    std::cerr << "seconds: " << took.count() << '\n';
}
