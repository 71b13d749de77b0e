#include <cstdio>
#include <vector>

struct Vector {
    double x, y;
};

class Grid {
    std::vector<double> cells = std::vector<double>(9);

  public:
    double &operator()(int at) { return cells[at]; }
};

struct System {
    std::vector<Vector> force, place;
    std::vector<int> partner;

    void pull() {
        // reduction: proven
#pragma omp parallel for
        for (std::size_t i = 0; i < force.size(); ++i) {
            const int j = partner[i];
#pragma omp critical
            {
                force[j].x += place[i].x - place[j].x;
                force[j].y += place[i].y;
            }
        }
    }
};

template <class T> void deposit(const std::vector<int> &key, std::vector<T> &density) {
    // reduction: proven
#pragma omp parallel for
    for (int i = 0; i < (int)key.size(); ++i) {
#pragma omp atomic
        density[key[i]] += T(i);
    }
}

void hidden(const std::vector<int> &key, Grid &grid) {
    // reduction: through a macro or another name
#pragma omp parallel for
    for (int i = 0; i < 9; ++i) {
#pragma omp critical
        grid(key[i]) += i;
    }
}

int main() {
    System system{std::vector<Vector>(9), {}, {3, 3, 0, 8, 1, 3, 2, 2, 0}};
    for (int i = 0; i < 9; ++i)
        system.place.push_back({i / 2.0, i * 4.0});
    system.pull();
    std::vector<float> density(200000);
    deposit(system.partner, density);
    Grid grid;
    hidden(system.partner, grid);
    for (int i = 0; i < 9; ++i)
        std::printf("%a %a %a %a\n", system.force[i].x, system.force[i].y, density[i], grid(i));
}
