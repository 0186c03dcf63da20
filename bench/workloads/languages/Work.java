// Spends its time in collections and the garbage collector, and in small methods that, where they are
// not inlined, are half prologue and epilogue.
import java.lang.management.ManagementFactory;
import java.util.TreeMap;

public class Work {
	static long sum;

	static long leaf(long n) { return n * 3 + 1; }

	static long mid(long n) { return leaf(n) + leaf(n + 1); }

	static void top() {
		TreeMap<String, Long> map = new TreeMap<>();
		for (int i = 0; i < 20000; i++)
			sum += mid(i);
		for (int i = 0; i < 500; i++)
			map.merge("key" + i % 97, sum, Long::sum);
	}

	public static void main(String[] arguments) {
		while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 3_000_000_000L)
			top();
	}
}
