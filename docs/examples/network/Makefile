CFLAGS = -O2 -march=native
LDLIBS = -lm

network: main.o layers.o sparse.o
	$(CC) $^ $(LDLIBS) -o $@
