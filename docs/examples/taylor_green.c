/* The Taylor-Green vortex by a pseudo-spectral method, on the ranks that mpirun started, if any.
 *
 * The velocity's spectrum obeys du/dt = P(u x curl u) - nu k^2 u, where P removes the part along
 * k. Products are taken on the grid, and the plan keeps only the two thirds of the modes that they
 * leave free of aliases. Time advances by RK4. */
#include <complex.h>
#include <dfft/dfft.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, MODES = 23, STEPS = 10 };
static const double kViscosity = 0.000625, kStep = 0.01, kPi = 3.14159265358979323846;

/* This rank's part of a vector field: three components, each a packed box of `count` elements. */
typedef struct {
  int64_t lower[4], extent[4], count;
  double along[4][N]; /* the coordinate or the wavenumber of each index */
} Part;

static dfft_plan plan;
static Part grid, modes;
static double *velocity, *vorticity;

static void check(dfft_status status) {
  if (status == DFFT_OK) return;
  fprintf(stderr, "%s\n", dfft_last_error());
  exit(1);
}

static Part part_of(dfft_side side) {
  Part part;
  check(dfft_plan_layout(plan, side, NULL, part.lower, part.extent, NULL));
  if (part.extent[0] != 3) exit(1); /* only if there are more ranks than lines */
  part.count = part.extent[1] * part.extent[2] * part.extent[3];
  for (int axis = 1; axis < 4; ++axis) {
    if (side == DFFT_SPECTRUM) {
      check(dfft_plan_wavenumbers(plan, axis, 2 * kPi / N, part.along[axis]));
    } else {
      for (int i = 0; i < N; ++i)
        part.along[axis][i] = 2 * kPi * (double)(part.lower[axis] + i) / N;
    }
  }
  return part;
}

static void* new_field(dfft_side side) {
  int64_t bytes;
  check(dfft_plan_bytes(plan, side, &bytes));
  void* field = malloc(bytes + 1);
  if (field == NULL) exit(1);
  return field;
}

static void locate(const Part* part, int64_t i, double at[3]) {
  for (int axis = 3; axis > 0; i /= part->extent[axis--])
    at[axis - 1] = part->along[axis][i % part->extent[axis]];
}

/* Fills `velocity` and `vorticity` from the spectrum u. */
static void to_grid(const double complex* u, double complex* scratch) {
  const int64_t n = modes.count;
  for (int64_t i = 0; i < n; ++i) {
    double k[3];
    locate(&modes, i, k);
    for (int a = 0; a < 3; ++a) {
      const int b = (a + 1) % 3, c = (a + 2) % 3;
      scratch[a * n + i] = I * (k[b] * u[c * n + i] - k[c] * u[b * n + i]);
    }
  }
  check(dfft_exec(plan, DFFT_INVERSE, u, velocity, NULL, NULL));
  check(dfft_exec(plan, DFFT_INVERSE, scratch, vorticity, NULL, NULL));
}

static void find_rate(const double complex* u, double complex* rate) {
  to_grid(u, rate);
  for (int64_t i = 0, n = grid.count; i < n; ++i) {
    const double v[3] = {velocity[i], velocity[n + i], velocity[2 * n + i]};
    for (int a = 0; a < 3; ++a) {
      const int b = (a + 1) % 3, c = (a + 2) % 3;
      velocity[a * n + i] = v[b] * vorticity[c * n + i] - v[c] * vorticity[b * n + i];
    }
  }
  check(dfft_exec(plan, DFFT_FORWARD, velocity, rate, NULL, NULL));
  for (int64_t i = 0, n = modes.count; i < n; ++i) {
    double k[3];
    locate(&modes, i, k);
    const double square = k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
    const double complex along = k[0] * rate[i] + k[1] * rate[n + i] + k[2] * rate[2 * n + i];
    for (int a = 0; a < 3; ++a) {
      rate[a * n + i] -= k[a] * along / fmax(square, 1) + kViscosity * square * u[a * n + i];
    }
  }
}

static void advance(double complex* u) {
  static const double kWeights[4] = {1. / 6, 1. / 3, 1. / 3, 1. / 6}, kReach[4] = {.5, .5, 1, 0};
  double complex *start = new_field(DFFT_SPECTRUM), *trial = new_field(DFFT_SPECTRUM),
                 *rate = new_field(DFFT_SPECTRUM);
  for (int step = 0; step < STEPS; ++step) {
    for (int64_t i = 0; i < 3 * modes.count; ++i) start[i] = trial[i] = u[i];
    for (int stage = 0; stage < 4; ++stage) {
      find_rate(trial, rate);
      for (int64_t i = 0; i < 3 * modes.count; ++i) {
        u[i] += kWeights[stage] * kStep * rate[i];
        trial[i] = start[i] + kReach[stage] * kStep * rate[i];
      }
    }
  }
  to_grid(u, rate);
  free(start);
  free(trial);
  free(rate);
}

int main(void) {
  dfft_options options;
  dfft_context context;
  int32_t rank;
  check(dfft_options_create(&options));
  check(dfft_options_set(options, "rendezvous", "auto"));
  check(dfft_options_set(options, "distribution", "slab"));
  check(dfft_options_set(options, "spectrum_layout", "transposed"));
  check(dfft_options_set_ints(options, "modes", (int64_t[]){MODES, MODES, MODES}, 3));
  check(dfft_init(options, &context));
  check(dfft_rank(context, &rank));
  /* The components are a batch, and so share each exchange. */
  check(dfft_plan_fft(context, DFFT_FLOAT64, 4, (int64_t[]){3, N, N, N}, 3, (int32_t[]){1, 2, 3},
                      options, &plan));
  grid = part_of(DFFT_SIGNAL);
  modes = part_of(DFFT_SPECTRUM);
  velocity = new_field(DFFT_SIGNAL);
  vorticity = new_field(DFFT_SIGNAL);
  double complex* u = new_field(DFFT_SPECTRUM);

  for (int64_t i = 0, n = grid.count; i < n; ++i) {
    double at[3];
    locate(&grid, i, at);
    const double x = at[0], y = at[1], z = at[2];
    velocity[i] = sin(x) * cos(y) * cos(z);
    velocity[n + i] = -cos(x) * sin(y) * cos(z);
    velocity[2 * n + i] = 0;
  }
  check(dfft_exec(plan, DFFT_FORWARD, velocity, u, NULL, NULL));
  advance(u);

  double means[2] = {0, 0};
  for (int64_t i = 0; i < 3 * grid.count; ++i) {
    means[0] += velocity[i] * velocity[i] / (2 * N * N * N);
    means[1] += vorticity[i] * vorticity[i] / (2 * N * N * N);
  }
  check(dfft_allreduce(context, means, means, 2, DFFT_FLOAT64, DFFT_SUM, NULL, NULL));
  if (rank == 0) {
    printf("energy %.12f\nenstrophy %.12f\nw(0,0,pi/4) %.12f\n", means[0], means[1],
           velocity[2 * grid.count + N / 8]);
  }

  free(u);
  free(velocity);
  free(vorticity);
  dfft_plan_destroy(plan);
  dfft_options_destroy(options);
  check(dfft_finalize(context));
  return 0;
}
