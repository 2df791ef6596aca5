import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.fabric8.kubeapitest.junit.EnableKubeAPIServer;
import io.fabric8.kubeapitest.junit.KubeConfig;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** An ordinary kube-api-test suite. It runs on the binaries under KUBE_API_TEST_DIR. */
@EnableKubeAPIServer
class ClusterTest {
  @KubeConfig static String kubeconfig;

  static KubernetesClient connect(Config config) {
    return new KubernetesClientBuilder().withConfig(config).build();
  }

  @Test
  void anInformerSeesAConfigMapChange() throws Exception {
    try (var client = connect(Config.fromKubeconfig(kubeconfig))) {
      assertTrue(client.getKubernetesVersion().getGitVersion().endsWith("+coracle"));
      ConfigMap map = new ConfigMapBuilder().withNewMetadata().withName("settings").endMetadata().build();
      var settings = client.configMaps().inNamespace("default").resource(map);
      settings.create();
      var seen = settings.informOnCondition(maps -> !maps.isEmpty() && maps.get(0).getData().containsKey("colour"));
      settings.edit(old -> new ConfigMapBuilder(old).addToData("colour", "green").build());
      assertEquals("green", seen.get(60, TimeUnit.SECONDS).get(0).getData().get("colour"));
    }
  }

  @Test
  void aTokenSignedWithTheHarnessKeyNamesAnAccountThatRbacRefuses() {
    Config admin = Config.fromKubeconfig(kubeconfig);
    try (var client = connect(admin)) {
      var account = new ServiceAccountBuilder().withNewMetadata().withName("robot").endMetadata().build();
      client.serviceAccounts().inNamespace("default").resource(account).create();
      String token =
          client.serviceAccounts().inNamespace("default").withName("robot").tokenRequest().getStatus().getToken();
      Config asRobot = new ConfigBuilder(Config.empty())
          .withMasterUrl(admin.getMasterUrl())
          .withCaCertFile(admin.getCaCertFile())
          .withCaCertData(admin.getCaCertData())
          .withOauthToken(token)
          .build();
      try (var robot = connect(asRobot)) {
        var refusal = assertThrows(KubernetesClientException.class, () -> robot.namespaces().list());
        assertTrue(refusal.getMessage().contains("system:serviceaccount:default:robot"), refusal.getMessage());
      }
    }
  }
}
