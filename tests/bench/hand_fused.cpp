// The array examples as plain loop nests, fused by hand, for arrays.py to time Pleat against.
// Usage: hand_fused NAME FOLDER REPEATS. It reads FOLDER/*.raw, writes FOLDER/result.raw, and
// prints the fastest run in seconds.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#ifdef _OPENMP
#define OPENMP(directive) _Pragma(#directive)
#else
#define OPENMP(directive)
#endif

namespace {

namespace fs = std::filesystem;

template <typename T>
std::vector<T> read(const fs::path& path) {
    std::vector<T> values(fs::file_size(path) / sizeof(T));
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char*>(values.data()),
              static_cast<std::streamsize>(values.size() * sizeof(T)));
    return values;
}

template <typename T, typename Work>
void measure(const fs::path& folder, int repeats, std::vector<T>& result, Work work) {
    double fastest = HUGE_VAL;
    for (int i = 0; i < repeats; i++) {
        const auto start = std::chrono::steady_clock::now();
        work();
        fastest = std::min(
            fastest,
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::ofstream(folder / "result.raw", std::ios::binary)
        .write(reinterpret_cast<const char*>(result.data()),
               static_cast<std::streamsize>(result.size() * sizeof(T)));
    std::printf("%.9f\n", fastest);
}

float normal(float d) {
    const float k = 1 / (1 + 0.2316419F * std::abs(d));
    const float series =
        k * (0.31938153F +
             k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
    const float tail = 0.39894228F * std::exp(-0.5F * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

void black_scholes(const fs::path& folder, int repeats) {
    constexpr float rate = 0.02F;
    constexpr float volatility = 0.3F;
    const auto spot = read<float>(folder / "spot.raw");
    const auto strike = read<float>(folder / "strike.raw");
    const auto years = read<float>(folder / "years.raw");
    std::vector<float> calls(spot.size());
    std::vector<float> puts(spot.size());
    measure(folder, repeats, puts, [&] {
        OPENMP(omp parallel for)
        for (size_t i = 0; i < spot.size(); i++) {
            const float spread = volatility * std::sqrt(years[i]);
            const float d1 = (std::log(spot[i] / strike[i]) +
                              (rate + 0.5F * volatility * volatility) * years[i]) /
                             spread;
            const float discounted = strike[i] * std::exp(-rate * years[i]);
            calls[i] = spot[i] * normal(d1) - discounted * normal(d1 - spread);
            puts[i] = calls[i] - spot[i] + discounted;
        }
    });
}

// As in the example, the sizes are known only at run time.
void k_means(const fs::path& folder, int repeats) {
    const auto points = read<float>(folder / "points.raw");
    const auto first = read<float>(folder / "first.raw");
    const auto sizes = read<int64_t>(folder / "sizes.raw");
    const int64_t d = sizes[0];
    const int64_t k = std::ssize(first) / d;
    const int64_t n = std::ssize(points) / d;
    std::vector<float> centres;
    const auto round = [&] {
        std::vector<float> all_sums(k * d);
        std::vector<int> all_counts(k);
        float* sums = all_sums.data();
        int* counts = all_counts.data();
        OPENMP(omp parallel for reduction(+ : sums[:k * d], counts[:k]))
        for (int64_t i = 0; i < n; i++) {
            float best = HUGE_VALF;
            int64_t nearest = 0;
            for (int64_t c = 0; c < k; c++) {
                float distance = 0;
                for (int64_t j = 0; j < d; j++)
                    distance += (points[i * d + j] - centres[c * d + j]) *
                                (points[i * d + j] - centres[c * d + j]);
                nearest = distance < best ? c : nearest;
                best = std::min(best, distance);
            }
            counts[nearest]++;
            for (int64_t j = 0; j < d; j++) sums[nearest * d + j] += points[i * d + j];
        }
        for (int64_t at = 0; at < k * d; at++) {
            const int count = counts[at / d];
            if (count > 0) centres[at] = sums[at] / static_cast<float>(count);
        }
    };
    measure(folder, repeats, centres, [&] {
        centres = first;
        for (int64_t i = 0; i < sizes[1]; i++) round();
    });
}

struct Segment {
    int32_t best = 0;
    int32_t at_start = 0;
    int32_t at_end = 0;
    int32_t total = 0;
};

Segment joined(Segment a, Segment b) {
    return {std::max({a.best, b.best, a.at_end + b.at_start}),
            std::max(a.at_start, a.total + b.at_start), std::max(b.at_end, a.at_end + b.total),
            a.total + b.total};
}

void max_segment_sum(const fs::path& folder, int repeats) {
    constexpr size_t chunks = 64;
    const auto xs = read<int32_t>(folder / "xs.raw");
    std::vector<int32_t> best(1);
    measure(folder, repeats, best, [&] {
        std::vector<Segment> parts(chunks);
        OPENMP(omp parallel for)
        for (size_t chunk = 0; chunk < chunks; chunk++) {
            Segment part;
            for (size_t i = xs.size() * chunk / chunks; i < xs.size() * (chunk + 1) / chunks; i++) {
                const int32_t gain = std::max(xs[i], 0);
                part = joined(part, {gain, gain, gain, xs[i]});
            }
            parts[chunk] = part;
        }
        Segment all;
        for (const Segment& part : parts) all = joined(all, part);
        best[0] = all.best;
    });
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4) return 2;
    const std::string name = argv[1];
    (name == "black_scholes" ? black_scholes : (name == "k_means" ? k_means : max_segment_sum))(
        argv[2], std::stoi(argv[3]));
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
